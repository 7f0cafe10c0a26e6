package live

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"id":1,"window":[[1,NaN],[2,3]],"channels":["a","b"],"group":3}`))
	f.Add([]byte(`[[1,0],[0,1]]`))
	f.Add([]byte(`{"samples":[[1,null],[2,3]],"event":"T1","offset":-2,"rate":250,"unit":"uV"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if len(line) == 0 {
			return
		}
		r, err := parseRequest(line)
		require.True(t, r.id == nil || json.Valid(r.id))
		require.True(t, err != nil || r.set == nil || r.set.Len() == 1)
	})
}
