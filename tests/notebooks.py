"""Runs an example notebook in this process, where what it compiles serves the other tests too."""

import ast
import io
import warnings
from pathlib import Path
from types import SimpleNamespace

import par_ppl as pp

EXAMPLES = Path(__file__).parent.parent / "examples"


def run_notebook(name):
    """The names that it defines, and its `outputs`: what each cell shows, by MIME type."""
    import nbformat
    from IPython.core.formatters import DisplayFormatter
    from matplotlib import pyplot

    nbformat.validate(notebook := nbformat.read(EXAMPLES / f"{name}.ipynb", 4))
    names, outputs, formatter = {}, [], DisplayFormatter()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            module = ast.parse(cell.source)
            last = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else ast.Constant(None)
            with warnings.catch_warnings(action="ignore", category=pp.ConvergenceWarning):  # one fit is meant to warn
                exec(compile(module, name, "exec"), names)
                shown = eval(ast.unparse(last), names)
            outputs.append({} if shown is None or cell.source.endswith(";") else formatter.format(shown)[0])
            for number in pyplot.get_fignums():
                pyplot.figure(number).savefig(picture := io.BytesIO(), dpi=30)
                outputs.append({"image/png": picture.getvalue()})
            pyplot.close("all")
    return SimpleNamespace(**names, outputs=outputs)
