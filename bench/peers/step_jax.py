"""The same layer's training steps in jitted JAX, with Daleckii and Krein's gradient."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from timing import CLASSES, Call, Work, serve

Function = Callable[[Array], Array]


def on_eigenvalues(f: Function) -> Function:
    @jax.custom_jvp
    def apply(x: Array) -> Array:
        values, basis = jnp.linalg.eigh(x)
        return (basis * f(values)[..., None, :]) @ basis.mT

    @apply.defjvp
    def along(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        values, basis = jnp.linalg.eigh(primals[0])
        mapped, slopes = jax.jvp(f, (values,), (jnp.ones_like(values),))
        gaps = values[..., :, None] - values[..., None, :]
        divided = jnp.where(jnp.abs(gaps) > 1e-6, (mapped[..., :, None] - mapped[..., None, :]) / gaps, slopes[..., None])
        return (basis * mapped[..., None, :]) @ basis.mT, basis @ (divided * (basis.mT @ tangents[0] @ basis)) @ basis.mT

    return apply


logm, expm, sqrtm = on_eigenvalues(jnp.log), on_eigenvalues(jnp.exp), on_eigenvalues(jnp.sqrt)


def psi(x: Array) -> Array:
    factor = jnp.linalg.cholesky(x)
    return jnp.where(jnp.eye(x.shape[-1], dtype=bool), jnp.log(jnp.diagonal(factor, 0, -2, -1))[..., None], factor)


def tangent(metric: str, x: Array, log_point: Array) -> Array:
    rows, columns = np.triu_indices(x.shape[-1])
    if metric == "LCM":
        return (psi(x) - psi(expm(log_point)))[:, columns, rows]
    if metric == "AIM":
        frame = expm(-log_point / 2)
        v = logm(frame @ x @ frame)
    elif metric == "PEM":
        v = 2 * (sqrtm(x) - expm(log_point / 2))
    else:
        v = logm(x) - log_point
    return v[:, rows, columns] * np.sqrt(2 - (rows == columns)).astype(x.dtype)


def prepare(work: Work) -> Call:
    matrices, adam = jnp.asarray(work.matrices()), optax.adam(1e-3)
    shapes = [(work.n, work.n), (work.n * (work.n + 1) // 2, CLASSES), (CLASSES,)]
    start = [jnp.zeros(shape, work.dtype) for shape in shapes]

    def loss(weights: list[Array], x: Array) -> Array:
        point, w, b = weights
        logits = tangent(work.kind, x, (point + point.T) / 2) @ w + b
        return -jnp.mean(jnp.sum(jax.nn.log_softmax(logits) * jax.nn.one_hot(np.arange(work.batch) % CLASSES, CLASSES, dtype=x.dtype), 1))

    @jax.jit
    def update(weights: list[Array], memory: Any, x: Array) -> tuple[Any, Any, Any]:
        gradients = jax.grad(loss, (0,) if work.kind == "AIM" else (0, 1))(weights, x)
        moves, memory = adam.update(gradients[0], memory)
        return optax.apply_updates(weights, moves), memory, gradients[1:]

    state = [start, adam.init(start)]

    def step() -> None:
        state[0], state[1], _ = jax.block_until_ready(update(state[0], state[1], matrices))

    return step


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # as ours and PyTorch's; a GPU's TF32 makes matrices indefinite
    serve(prepare)
