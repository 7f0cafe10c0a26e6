package models

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gomlx/compute"
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/device"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/statedict"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
)

// The keys of SPD Learn's SPDRMLR.
const torchReference, torchWeight, torchBias = "parametrizations.reference.original", "linear.weight", "linear.bias"

var torchKeys = map[string]string{
	torchReference: plainPrefix + referencePath,
	torchWeight:    plainPrefix + "/" + layers.WeightsVariable,
	torchBias:      plainPrefix + "/" + layers.BiasesVariable,
}

// ImportTorch reads the state_dict of SPD Learn's SPDRMLR, from safetensors or from torch.save, and runs nothing
// from the file. The geometry is the layer's, which a state_dict does not hold; like SPD Learn, it reads BWM's
// θ = 1 as ½. prefix is the layer's name within a larger module. Classes are numbered from 0.
func ImportTorch(be compute.Backend, path string, geometry manifold.Geometry, prefix string) (*Model, error) {
	state, err := statedict.Read(path)
	if err != nil {
		return nil, err
	}
	all, n, err := layerOf(state, prefix)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if geometry.Metric == manifold.BWM && geometry.Theta == 1 {
		geometry.Theta = 0.5
	}
	spec := Spec{Plain: Architecture{Kind: RMLR, Geometry: geometry}, Conditioning: unchanged(n, nil), NumericLabels: true, DType: "float64"}
	for class := range all[torchKeys[torchBias]].Data {
		spec.Classes = append(spec.Classes, strconv.Itoa(class))
	}
	return newModel(be, spec, all)
}

func layerOf(state arrays, prefix string) (all arrays, n int, err error) {
	if prefix != "" && !strings.HasSuffix(prefix, ".") {
		prefix += "."
	}
	w, b, o := state[prefix+torchWeight], state[prefix+torchBias], state[prefix+torchReference]
	if len(w.Dims) != 2 {
		keys := slices.Sorted(maps.Keys(state))
		return nil, 0, fmt.Errorf("there is no matrix %q; give --prefix what stands before %s among the keys %q", prefix+torchWeight, torchWeight, keys[:min(len(keys), 40)])
	}
	switch n = ops.Side(w.Dims[1]); {
	case o.Data == nil:
		return nil, 0, fmt.Errorf("there is no %q: the layer took tangent input, so it is no model of SPD matrices by itself", prefix+torchReference)
	case n == 0 || w.Dims[0] == 0 || len(o.Data) != n*n || len(b.Data) != w.Dims[0]:
		return nil, 0, fmt.Errorf("the shapes %v, %v and %v are not the (K, n(n+1)/2), (K) and (n, n) of a layer with one channel", w.Dims, b.Dims, o.Dims)
	}
	if sum := floats.Sum(slices.Concat(w.Data, b.Data, o.Data)); !ops.Finite(sum) {
		return nil, 0, errors.New("the weights are not finite; their training diverged")
	}
	return arrays{torchKeys[torchWeight]: w, torchKeys[torchBias]: device.Of(b.Data, len(b.Data)), torchKeys[torchReference]: device.Of(o.Data, n, n)}, n, nil
}

// ExportTorch writes the plain classifier as a state_dict for SPD Learn's SPDRMLR: for torch.load if the name ends
// in .pt or .pth, and otherwise as safetensors. It returns what the caller must do to get this model's outputs.
func (m *Model) ExportTorch(path string) (instructions string, err error) {
	switch a := m.spec.Plain; {
	case a.Kind != RMLR:
		return "", fmt.Errorf("SPD Learn's SPDRMLR cannot hold a %s model; train one with --model rmlr", a.Kind)
	case a.Metric == manifold.BWM && a.Theta == 1:
		return "", errors.New("SPD Learn reads BWM's θ = 1 as ½, so it cannot hold this model; train with another --theta")
	}
	state := arrays{}
	for key, name := range torchKeys {
		state[key] = m.arrays[name]
	}
	data, err := statedict.EncodeFor(path, state)
	if err == nil {
		err = writeFile(path, data)
	}
	return m.spec.torchInstructions(), err
}

func (s Spec) torchInstructions() string {
	c, g := s.Conditioning, s.Plain.Geometry
	list := func(values any) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ", ") }
	lines := []string{
		fmt.Sprintf("# Load it into an SPDRMLR of size %d with %d outputs, metric %s, theta %g, alpha %g and beta %g.", len(c.Kept), len(s.Outputs()), g.Metric, g.Theta, g.Alpha, g.Beta),
		fmt.Sprintf("# The outputs are %q.", s.Outputs()),
	}
	if s.Estimator != "" {
		lines = append(lines, fmt.Sprintf("# Estimate covariances by %s, from centred trials, dividing by the number of samples.", s.Estimator))
	}
	if s.Groups != nil {
		lines = append(lines, "# These are the weights for data of no known group: recentring is not exported.")
	}
	lines = append(lines,
		"# Apply this conditioning to the matrices X first:",
		"kept = "+list(c.Kept),
		fmt.Sprintf("scale = torch.tensor(%s, dtype=X.dtype)", list(c.Scale)),
		"X = X[..., kept, :][..., kept] * scale[:, None] * scale")
	if c.Shrinkage > 0 {
		lines = append(lines, fmt.Sprintf("X = (1 - %v) * X + %[1]v * X.diagonal(0, -2, -1).mean(-1)[..., None, None] * torch.eye(%d)", c.Shrinkage, len(c.Kept)))
	}
	return strings.Join(lines, "\n")
}
