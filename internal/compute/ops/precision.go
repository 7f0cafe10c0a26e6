package ops

import (
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

// Contract is Einsum at the dtype's full precision. Left to themselves, a GPU multiplies float32 in three digits and a TPU in two,
// and whitening in so few makes matrices indefinite.
func Contract(equation string, a, b *Node) *Node {
	product := Einsum(equation, a, b)
	if _, plugin := xlahook.Plugin(a.Graph().Backend()); plugin != "" && a.DType() == dtypes.Float32 {
		xlahook.Sharpen(a.Graph())
	}
	return product
}
