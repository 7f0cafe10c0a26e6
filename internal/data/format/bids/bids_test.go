package bids_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/data/format/bids"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

func folderOf(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

const run = "sub-01/eeg/sub-01_task-x_eeg"

func TestFindSkipsDerivativesAndCopiesInOtherFormats(t *testing.T) {
	root := folderOf(t, map[string]string{run + ".edf": "", run + ".set": "", "derivatives/" + run + ".edf": ""})
	paths, err := bids.Find(root)
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(root, run+".edf")}, paths)
	_, err = bids.Find(t.TempDir())
	assert.ErrorContains(t, err, "no BIDS recordings")
}

func TestTheNearestTablesThatApplyDescribeARecording(t *testing.T) {
	root := folderOf(t, map[string]string{
		"participants.tsv":                      "participant_id\tage\nsub-01\t41\n",
		"task-x_channels.tsv":                   "name\ttype\tstatus\nC3\tEEG\tbad\n",
		"task-x_events.tsv":                     "onset\tduration\ttrial_type\n1\t1\tfar\n",
		"sub-01/eeg/sub-01_task-x_events.tsv":   "onset\tduration\ttrial_type\n2\t1\tnear\n",
		"sub-01/eeg/sub-01_task-y_channels.tsv": "name\ttype\nC3\tEOG\n",
	})
	f, isBIDS := bids.Parse(filepath.Join(root, run+".edf"))
	require.True(t, isBIDS)
	r := &recording.Recording{Channels: []recording.Channel{{Name: "C3"}}}
	require.NoError(t, f.Annotate(r, recording.Options{}, true))
	assert.Equal(t, []recording.Channel{{Name: "C3", Type: "EEG", IsBad: true}}, r.Channels)
	assert.Equal(t, []recording.Span{{Name: "near", Time: 2, Duration: 1}}, r.Spans)
	values, err := f.Participant()
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"age": "41"}, values)
}
