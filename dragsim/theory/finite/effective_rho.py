"""What is left of eq. 7's gain when the unlabelled rows are finitely many."""

REFERENCES = ("unlabeled", "pooled")  # the sample that eq. 2 matches


def effective_rho(explained: float, n: int, unlabeled: int, reference: str) -> float:
    """Return V₂/V₁ at finite N, if the basis can fit the share `explained` of V₁.

    Eq. 7 is the case N ≫ n. The unlabelled rows' own noise cancels the gain at N = n, unless the
    reference sample is pooled with the labelled rows.
    """
    if reference == "unlabeled":
        return 1 - (1 - n / unlabeled) * explained  # 1 − (1 − n/N)·P
    return 1 - unlabeled / (unlabeled + n) * explained  # 1 − N/(N + n)·P
