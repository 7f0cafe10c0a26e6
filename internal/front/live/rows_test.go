package live

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumbersAreReadAsStrconvReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		value := random.NormFloat64() * math.Pow(10, float64(random.IntN(50)-30))
		halfway := uint64(1)<<(53+random.IntN(10)) + random.Uint64N(4096)
		for _, text := range []string{
			strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(24)-1, 64), fmt.Sprint(halfway),
			fmt.Sprintf("%de-%d", random.Uint64(), random.IntN(30)),
		} {
			want, _ := strconv.ParseFloat(text, 64)
			if rows, ok := rowsOf("[[" + text + "]]"); !ok || math.Float64bits(rows[0][0]) != math.Float64bits(want) {
				require.Failf(t, "misread", "%s gave %v", text, rows)
			}
		}
	}
}

func FuzzRowsAreReadAsEncodingJSONReadsThem(f *testing.F) {
	for _, seed := range []string{"[]", "[[]]", " [ [1 , -0.5e+3,null] ,[0.000,1E-2]] ", "[[01]]", "[[1.]]", "[[.5]]", "[[-]]", "[[1e]]", "[[1,]]", "[[1],]",
		"[[1]]x", "[[-null]]", "[[1e+-2]]", "[[0e99999999999999999999]]", "[[1e999]]", "[1]", "[[[1]]]", "[null]", `[["1"]]`, "[[18446744073709551616]]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var lists [][]json.RawMessage
		wanted := json.Unmarshal([]byte(text), &lists) == nil && lists != nil
		want := make([][]float64, len(lists))
		for i, list := range lists {
			wanted = wanted && list != nil
			for _, item := range list {
				value, _ := strconv.ParseFloat(string(item), 64)
				if string(item) == "null" {
					value = math.NaN()
				} else if item[0] != '-' && item[0]-'0' > 9 {
					wanted = false
				}
				want[i] = append(want[i], value)
			}
		}
		rows, ok := rowsOf(text)
		require.Equal(t, wanted, ok)
		if ok {
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(rows))
		}
	})
}
