package models

import (
	"fmt"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/data/format/statedict"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// torchTangents has each metric's V = Log_P(X) in PyTorch, where P = exp(O).
var torchTangents = map[manifold.Metric]string{
	manifold.LEM: "V = funm(X, torch.log) - O",
	manifold.AIM: "R = funm(-O / 2, torch.exp)\nV = funm(R @ X @ R, torch.log)",
	manifold.PEM: "V = (funm(X, lambda v: v**theta) - funm(theta * O, torch.exp)) / theta",
	manifold.LCM: "psi = lambda L: L.tril(-1) + L.diagonal(0, -2, -1).log().diag_embed()\n" +
		"V = psi(torch.linalg.cholesky(X)) - psi(torch.linalg.cholesky(funm(O, torch.exp)))",
	manifold.BWM: "H = funm(theta * O, torch.exp)\n" +
		"R = H @ funm(H @ funm(X, lambda v: v ** (2 * theta)) @ H, torch.sqrt) @ funm(-theta * O, torch.exp)\n" +
		"V = (R + R.mT - 2 * H @ H) / (2 * abs(theta))",
}

// torchCode is Python that takes a tensor X of matrices to logits, with the weights in a file.
func (s Spec) torchCode(path string) string {
	var code strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&code, format+"\n", args...) }
	c, g, n := s.Conditioning, s.Plain.Geometry, len(s.Conditioning.Kept)
	list := func(values any) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ", ") }

	line("# This takes a tensor X of matrices (..., %d, %[1]d) to logits, with PyTorch alone. The outputs are %q.", c.Size, s.Outputs())
	if s.Windowing != nil {
		line("# The trials are windows of %s. Any filter is a causal Butterworth of order 4.", s.Windowing)
	}
	if s.Estimator != "" {
		line("# Estimate covariances by %s, from centred trials, dividing by the number of samples.", s.Estimator)
	}
	if s.Confounds != nil {
		line("# These are the weights for matrices without the effects of %q, whose removal is not exported.", s.Confounds)
	}
	if s.known() != nil {
		line("# These are the weights for data of no known group: recentring is not exported, nor are personal classifiers.")
	}
	line("import torch\n\n# The conditioning.")
	line("kept = %s", list(c.Kept))
	line("scale = torch.tensor(%s, dtype=X.dtype)", list(c.Scale))
	line("X = X[..., kept, :][..., kept] * scale[:, None] * scale")
	if c.Shrinkage > 0 {
		line("X = (1 - %v) * X + %[1]v * X.diagonal(0, -2, -1).mean(-1)[..., None, None] * torch.eye(%d)", c.Shrinkage, n)
	}

	line("\n# The layer. Instead of what follows, the file also loads into the SPDRMLR of SPD Learn, " +
		"which no release has yet (0.2.1 does not):")
	line("# of size %d with %d outputs, metric %s, theta %g, alpha %g and beta %g.", n, len(s.Outputs()), g.Metric, g.Theta, g.Alpha, g.Beta)
	if statedict.IsForTorchLoad(path) {
		line("state = torch.load(%q)", path)
	} else {
		line("from safetensors.torch import load_file\nstate = load_file(%q)", path)
	}
	line("O, W, b = (state[key].to(X) for key in (%q, %q, %q))", torchReference, torchWeight, torchBias)
	line("O, n, theta = (O + O.T) / 2, %d, %g", n, g.Theta)
	line("def funm(M, f):\n    values, U = torch.linalg.eigh(M)\n    return (U * f(values)[..., None, :]) @ U.mT\n")
	if g.Metric == manifold.PEM && g.Theta == 0 {
		g.Metric = manifold.LEM
	}
	line("%s", torchTangents[g.Metric])
	if g.Alpha != 1 || g.Beta != 0 {
		line("V = %v**0.5 * V + ((%[1]v + n * %v) ** 0.5 - %[1]v**0.5) / n * V.diagonal(0, -2, -1).sum(-1)[..., None, None] * torch.eye(n)",
			g.Alpha, g.Beta)
	}
	if g.Metric == manifold.LCM {
		line("i, j = torch.tril_indices(n, n)\nlogits = V[..., i, j] @ W.T + b")
	} else {
		line("i, j = torch.triu_indices(n, n)\nlogits = (V[..., i, j] * (2 - (i == j).to(X)).sqrt()) @ W.T + b")
	}
	return strings.TrimSpace(code.String())
}
