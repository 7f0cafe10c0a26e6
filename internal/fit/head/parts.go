package head

import (
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/compute/device"
)

// parts are an objective's data on the first device, cut into pieces of one shape: a part has a piece of each array.
type parts [][]device.Value

// inParts returns how many parts that many rows take, and the rows that those hold.
func inParts(env device.Env, rows int) (count, padded int) {
	size := env.PartSize(rows)
	count = (rows + size - 1) / size
	return count, count * size
}

// place cuts arrays along their first axis. Call free when done.
func place(env device.Env, count int, data ...device.Padded) (parts, error) {
	p := make(parts, count)
	for i := range p {
		for _, whole := range data {
			size := whole.Dims[0] / count
			value, err := env.Single().Put(whole.Part(i*size, size))
			if err != nil {
				p.free()
				return nil, err
			}
			p[i] = append(p[i], value)
		}
	}
	return p, nil
}

// inputs returns those of a call on one part.
func (p parts) inputs(penalty device.Value, part int) []device.Input {
	inputs := []device.Input{penalty}
	for _, value := range p[part] {
		inputs = append(inputs, value)
	}
	return inputs
}

func (p parts) free() {
	for _, value := range slices.Concat(p...) {
		value.Free()
	}
}
