package worker

import (
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/testkit"
)

// The Python package's tests cover each call. This covers the conversation, with nothing but Go.
func TestTheWorkerCarriesOnPastAnErrorAndEndsWithItsInput(t *testing.T) {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Serve(t.Context(), stdin, stdout) }()
	ask := func(body callBody, blobs ...blob) (r reply, m pipeMessage) {
		require.NoError(t, writeMessage(requests, body, blobs...))
		for r.Progress = new(progressStep); r.Progress != nil; {
			var err error
			m, err = readMessage(replies, 1<<20)
			require.NoError(t, err)
			r = reply{}
			require.NoError(t, json.Unmarshal(m.Body, &r))
		}
		return r, m
	}
	set := testkit.Seed(1).Study(40, 4)
	rows := blob{Name: "X", Bytes: testkit.Npy(testkit.Matrices(set))}
	with := func(l2 string) map[string][]string {
		return map[string][]string{"backend": {testkit.BackendName()}, "metric": {"LEM"}, "l2": {l2}}
	}

	refused, _ := ask(callBody{Name: "fit", Parameters: with("-1"), Labels: set.Labels}, rows)
	assert.Contains(t, refused.Error, "l2=-1")
	_, fitted := ask(callBody{Name: "fit", Parameters: with("0.1"), Labels: set.Labels}, rows)
	require.Len(t, fitted.Blobs, 1)
	transform := callBody{Name: "transform", Parameters: with("0.1"), Model: "unknown"}
	unknown, _ := ask(transform, rows)
	assert.True(t, unknown.NeedsModel)
	_, features := ask(transform, rows, fitted.Blobs[0])
	assert.Len(t, features.Named("features")[0], 40*10*8)

	require.NoError(t, requests.Close())
	assert.NoError(t, <-ended)
}
