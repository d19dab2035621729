"""A plate diagram, laid out by Graphviz."""

from typing import Any

import pandas as pd

STYLES = {
    "observed": {"style": "filled", "fillcolor": "gray80"},
    "deterministic": {"shape": "box"},
    "summed out": {"style": "dashed"},
}


def plate_diagram(sites: pd.DataFrame) -> Any:
    """`sites` is an outline's."""
    try:
        import pygraphviz
    except ImportError:
        raise ImportError(
            'A diagram needs the diagrams extra: pip install ".[diagrams]" in the project\'s folder.'
        ) from None

    graph = pygraphviz.AGraph(directed=True)
    plates = {(): graph}
    for site in sites.itertuples():
        for depth, plate in enumerate(site.plates, 1):
            if site.plates[:depth] not in plates:
                options = {"label": plate, "labeljust": "r", "labelloc": "b", "style": "rounded"}
                plates[site.plates[:depth]] = plates[site.plates[: depth - 1]].add_subgraph(
                    name=f"cluster {len(plates)}", **options
                )
        plates[site.plates].add_node(site.Index, tooltip=site.distribution, **STYLES.get(site.role, {}))
    graph.add_edges_from((parent, site.Index) for site in sites.itertuples() for parent in site.parents)
    graph.layout("dot")
    return graph
