"""Whether the optimiser arrived, and whether NUTS's chains can be believed."""

from collections.abc import Iterator

from par_ppl.checks import Check
from par_ppl.contract import RATING
from par_ppl.errors import listed
from par_ppl.mixing import LARGEST_R_HAT, mixing
from par_ppl.results import Fit
from par_ppl.settings import TOLERANCE

LEAST_ESS = 100
MOST_DIVERGENT = 0.01
STILL_FALLING = 10  # times the default tolerance


def check_optimiser(fit: Fit) -> Check:
    steps = f"{fit.steps[-1]:,} {'rounds' if fit.method == 'gibbs-em' else 'steps'}"
    if not fit.converged:
        advice = "Fit again with a larger max_steps." if fit.status == "step limit" else "Fit again, and let it finish."
        return Check("convergence", "problem", f"The fit stopped early, after {steps} ({fit.status}).", advice)
    if fit.method == "map" and len(fit.steps) > 1:
        words = fit.rows.counts.sum() if fit.observes_words else 0
        fall = (fit.losses[-2] - fit.losses[-1]) / (fit.steps[-1] - fit.steps[-2]) / (len(fit.rows) + words)
        if fall > STILL_FALLING * TOLERANCE:
            finding = f"The fit stopped early: after {steps} its loss was still falling fast."
            return Check("convergence", "problem", finding, "Fit again with the default tolerance.")
    return Check("convergence", "ok", f"The loss had levelled off after {steps}.")


def check_chains(fit: Fit) -> Iterator[Check]:
    sites = mixing(fit.posterior)
    if fit.status == "interrupted" or not sites:
        yield Check("chains", "problem", "Sampling stopped early, with too few draws to judge.", "Take more draws.")
        return
    chains = len(fit.stats["diverging"])
    subject = f"The {chains} chains" if chains > 1 else "The chain's two halves"
    if apart := sorted((n for n in sites if sites[n].r_hat > LARGEST_R_HAT), key=lambda name: -sites[name].r_hat):
        advice = "Raise warmup and draws. If that does not help, the posterior has several modes"
        if set(apart).isdisjoint(fit.topic_sites):
            advice += ": tighten the priors."
        else:
            advice += ", as topics often do: " + (
                "hold them, with sites='rating'." if RATING in fit.families else "use svi."
            )
        finding = f"{subject} disagree about {listed(apart)} (R-hat up to {sites[apart[0]].r_hat:.2f})."
        yield Check("chains", "problem", finding, advice)
    else:
        fewest = min(sites, key=lambda name: sites[name].ess)
        finding = (
            f"{subject} agree (R-hat up to {max(site.r_hat for site in sites.values()):.2f}), and are worth "
            f"at least {sites[fewest].ess:,.0f} independent draws ({fewest})."
        )
        enough = sites[fewest].ess >= LEAST_ESS
        yield Check("chains", "ok", finding) if enough else Check("chains", "problem", finding, "Raise draws.")

    diverging, deep = fit.stats["diverging"], fit.stats["reached_max_treedepth"].mean()
    if diverging.any():
        yield Check(
            "divergences",
            "problem" if diverging.mean() > MOST_DIVERGENT else "note",
            f"{diverging.sum():,} of the {diverging.size:,} draws diverged, so a narrow region may have been missed.",
            "Raise warmup, or tighten the priors of the scales.",
        )
    elif deep > 0.5:
        finding = f"None, but {deep:.0%} of the trajectories were cut short, so the chains move slowly."
        yield Check("divergences", "note", finding, "Raise warmup, or sample fewer sites.")
    else:
        yield Check("divergences", "ok", "None.")
