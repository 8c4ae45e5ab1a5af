"""Multi-kernel maximum mean discrepancy: how far apart two sets of features lie (the paper's equation 1)."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

WIDTHS = 2.0 ** np.arange(-3, 4)  # of the Gaussian kernels, as shares of the median squared distance
RIDGE = 1e-3


class MultiKernel:
    """Its scale and weights are chosen on one pair of samples, and can then judge others."""

    def __init__(self, source: Tensor, target: Tensor, optimised: bool = True) -> None:
        """The weights give a two-sample test its greatest power (Gretton and others, 2012), or else are equal."""
        source, target = source.detach(), target.detach()
        self.widths = torch.pdist(torch.cat([source, target])).square().median().clamp(min=1e-9) * torch.tensor(
            WIDTHS
        ).to(source)
        self.weights = torch.full_like(self.widths, 1 / len(WIDTHS))
        if optimised:
            self._optimise(source, target)

    def discrepancy(self, source: Tensor, target: Tensor) -> Tensor:
        """The unbiased estimate of its square, which may therefore be a little below zero."""
        both, n, m = torch.cat([source, target]), len(source), len(target)
        lengths = both.square().sum(-1)
        alike = self._each_kernel((lengths[:, None] + lengths - 2 * both @ both.T).relu()) @ self.weights
        # A sample's likeness to itself is 1, and is left out.
        within = (alike[:n, :n].sum() - n) / (n * (n - 1)) + (alike[n:, n:].sum() - m) / (m * (m - 1))
        return within - 2 * alike[:n, n:].mean()

    def _each_kernel(self, squared_distances: Tensor) -> Tensor:
        return (squared_distances[..., None] / -self.widths).exp()

    def _optimise(self, source: Tensor, target: Tensor) -> None:
        """The least variance for a unit of discrepancy, with no weight below zero: a small quadratic program."""
        pairs = min(len(source), len(target)) // 2
        (x, x2), (y, y2) = source[: 2 * pairs].chunk(2), target[: 2 * pairs].chunk(2)
        alike = [self._each_kernel((a - b).square().sum(-1)) for a, b in ((x, x2), (y, y2), (x, y2), (x2, y))]
        terms = (alike[0] + alike[1] - alike[2] - alike[3]).double().cpu().numpy()
        root = np.linalg.cholesky(np.cov(terms.T) + RIDGE * np.eye(len(WIDTHS)))
        weights, _ = nnls(root.T, np.linalg.solve(root, terms.mean(axis=0)))
        if weights.sum() > 0:  # Otherwise no kernel can tell the samples apart.
            self.weights = torch.tensor(weights / weights.sum()).to(source)
