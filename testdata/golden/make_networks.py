"""Writes SPD Learn's answers for its networks, blocks and geometry, in float64: python make_networks.py

Each network is first trained for a few steps, so that no weight or running statistic is left where it starts.
"""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from spd_learn import functional, models, modules
from torch import Tensor, nn

HERE, CHANNELS, SAMPLES = Path(__file__).parent, 4, 48
SIZES = {"n_chans": CHANNELS, "n_outputs": 3}
GREEN = SIZES | {"sfreq": 32, "n_freqs_init": 3, "dtype": torch.float64}
TENSOR = SIZES | {"n_patches": 2, "n_freqs": 2, "tcn_channels": 5}
NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "spdnet": lambda: models.SPDNet(subspacedim=3, threshold=0.9, **SIZES),
    "phasespdnet": lambda: models.PhaseSPDNet(subspacedim=6, order=2, lag=3, **SIZES),
    "eegspdnet": lambda: models.EEGSPDNet(n_filters=3, bimap_sizes=(2, 2), filter_time_length=5, **SIZES),
    "tsmnet": lambda: models.TSMNet(n_temp_filters=2, temp_kernel_length=6, n_spatiotemp_filters=7, n_bimap_filters=4, **SIZES),
    "matt": lambda: models.MAtt(n_patches=3, temporal_out_channels=5, attention_in_features=5, attention_out_features=4, **SIZES),
    "tensorcspnet": lambda: models.TensorCSPNet(dims=(4, 6, 6, 3), **TENSOR),
    "tensorcspnet_hidden": lambda: models.TensorCSPNet(dims=(4, 3), use_mlp=True, **TENSOR),
    "green": lambda: models.Green(dropout=None, bi_out=(3,), conv_stride=2, **GREEN),
    "green_crossed": lambda: models.Green(pool_method=functional.cross_covariance, hidden_dim=(5, 4), **GREEN),
}


def draw(*shape: int) -> Tensor:
    return torch.randn(*shape, dtype=torch.float64).round(decimals=2)


def spd(*shape: int) -> Tensor:
    signals = draw(*shape, 3, 8)
    return (signals @ signals.mT / 8).round(decimals=3)


def answers(module: nn.Module, x: Tensor, cotangent: Tensor) -> dict[str, Any]:
    x = x.clone().requires_grad_()
    y = module(x)
    return {"Y": y.tolist(), "dX": torch.autograd.grad(y, x, cotangent)[0].tolist()}


def network_case(name: str) -> dict[str, Any]:
    network, shape = NETWORKS[name]().double(), (2,) * name.startswith("tensor") + (CHANNELS, SAMPLES)
    adam = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(4):
        adam.zero_grad()
        nn.functional.cross_entropy(network(draw(6, *shape)), torch.arange(6) % 3).backward()
        adam.step()
    torch.save(network.state_dict(), HERE / "torch" / f"network_{name}.pt")
    x, cotangent = draw(3, *shape), draw(3, 3)
    case = {"name": name, "X": x.tolist(), "G": cotangent.tolist(), "evaluation": answers(network.eval(), x, cotangent)}
    if not any(isinstance(module, nn.Dropout) and module.p > 0 for module in network.modules()):
        case["training"] = answers(network.train(), x, cotangent)
        case["afterwards"] = answers(network.eval(), x, cotangent)
    return case


def lie_case(metric: str, theta: float, beta: float) -> dict[str, Any]:
    layer = modules.SPDBatchNormLie(3, metric, theta, beta=beta, momentum=0.3, dtype=torch.float64)
    bias, x, cotangent = draw(3, 3) / 4, spd(4), draw(4, 3, 3)
    with torch.no_grad():
        layer.parametrizations.bias.original.copy_(bias)
        layer.parametrizations.shift.original.fill_(0.25)
    settings = {"metric": metric, "theta": theta, "beta": beta, "bias": bias.tolist(), "X": x.tolist(), "G": cotangent.tolist()}
    return settings | {"training": answers(layer.train(), x, cotangent), "afterwards": answers(layer.eval(), x, cotangent)}


def geometry_cases() -> list[dict[str, Any]]:
    a, b, v, weights, f = spd(3), spd(3), spd(3) - spd(3), torch.tensor([1, 2, 5], dtype=torch.float64) / 8, functional
    means = {
        "AIM": f.frechet_mean(a, 100, weights[:, None, None])[0],
        "LEM": f.log_euclidean_mean(weights[None], a)[0],
        "LCM": f.log_cholesky_mean(a, weights),
        "BWM": f.bures_wasserstein_mean(a, weights, max_iter=500, tol=1e-14),
    }
    names = {"AIM": "airm", "LEM": "log_euclidean", "LCM": "log_cholesky", "BWM": "bures_wasserstein"}
    cases = []
    for metric, name in names.items():
        case = {"a": a, "b": b, "v": v, "mean": means[metric], "distance": getattr(f, f"{name}_distance")(a, b)}
        case["geodesic"] = getattr(f, f"{name}_geodesic")(a, b, 0.3)
        if metric != "BWM":
            case["transport"] = f.transport_tangent_vector(v, a, b, name)
        cases.append({"metric": metric} | {key: value.tolist() for key, value in case.items()})
    return cases


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    files = {
        "networks": [network_case(name) for name in NETWORKS],
        "lie_batch_norm": [lie_case(*case) for case in [("AIM", 1, 0), ("AIM", 0.5, 0.2), ("LEM", 1, 0.2), ("LCM", 0.5, 0)]],
        "geometry": geometry_cases(),
    }
    for file, cases in files.items():
        (HERE / f"{file}.json").write_text(json.dumps(cases, separators=(",", ":")))
