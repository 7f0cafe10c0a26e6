"""Training steps of SPD Learn's networks, with their default settings."""

from collections.abc import Callable

import torch
from spd_learn import models
from timing import CLASSES, Call, Work, serve
from torch import nn

BATCH, CHANNELS, SAMPLES, BANDS = 32, 22, 500, 9
SIZES = {"n_chans": CHANNELS, "n_outputs": CLASSES}
NETWORKS: dict[str, Callable[[torch.dtype], nn.Module]] = {
    "SPDNet": lambda _: models.SPDNet(**SIZES),
    "PhaseSPDNet": lambda _: models.PhaseSPDNet(order=2, lag=4, **SIZES),
    "EEGSPDNet": lambda _: models.EEGSPDNet(**SIZES),
    "TSMNet": lambda _: models.TSMNet(**SIZES),
    "MAtt": lambda _: models.MAtt(**SIZES),
    "Tensor-CSPNet": lambda _: models.TensorCSPNet(**SIZES),
    "GREEN": lambda dtype: models.Green(sfreq=250, dtype=dtype, **SIZES),
}


def prepare(work: Work) -> Call:
    dtype, bands = getattr(torch, work.dtype), (BANDS,) if work.kind == "Tensor-CSPNet" else ()
    x = torch.randn(BATCH, *bands, CHANNELS, SAMPLES, dtype=dtype, device=work.device)
    network = NETWORKS[work.kind](dtype).to(x.device, dtype)
    adam, labels = torch.optim.Adam(network.parameters(), lr=1e-3), torch.arange(BATCH, device=x.device) % CLASSES

    def step() -> None:
        adam.zero_grad()
        nn.functional.cross_entropy(network(x), labels).backward()
        adam.step()
        if x.is_cuda:
            torch.cuda.synchronize()

    return step


if __name__ == "__main__":
    serve(prepare)
