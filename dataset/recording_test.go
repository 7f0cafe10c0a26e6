package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	. "github.com/spdrmlr/spdrmlr/internal/testkit"
)

func opened(t testing.TB, path string, o dataset.Options) *dataset.Recording {
	t.Helper()
	recordings, err := dataset.OpenRecordings([]string{path}, o)
	require.NoError(t, err)
	return recordings[0]
}

func samplesOf(t testing.TB, r *dataset.Recording) [][]float64 {
	all := make([][]float64, len(r.Channels))
	require.NoError(t, r.EachPiece(func(_ int, piece [][]float64) error {
		for i := range all {
			all[i] = append(all[i], piece[i]...)
		}
		return nil
	}))
	return all
}

func cut(t testing.TB, o dataset.Options, paths ...string) *dataset.Set {
	t.Helper()
	set, err := dataset.OpenAll(paths, o)
	require.NoError(t, err)
	return set
}

func imagery() *dataset.Recording { return Rounded(Seed(1).Imagery(3, 100, 4, 2)) }

func sameRows(t *testing.T, want, got *dataset.Set, what ...any) {
	t.Helper()
	require.Equal(t, want.Labels, got.Labels, what...)
	assert.Equal(t, want.Times, got.Times, what...)
	assert.Equal(t, want.Channels, got.Channels, what...)
	Close(t, slices.Concat(want.Matrices...), slices.Concat(got.Matrices...), 1e-6, what...)
}

func inMemory(t *testing.T, r *dataset.Recording) *dataset.Set {
	set, err := dataset.Cut([]*dataset.Recording{r}, ImageryOptions())
	require.NoError(t, err)
	return set
}

func TestEveryFormatGivesTheSameRows(t *testing.T) {
	r := imagery()
	want, bdf := inMemory(t, r), EDFOf(r)
	assert.Equal(t, []string{"left", "right", "left", "right"}, want.Labels)
	assert.Len(t, want.Trials[0][0], 100)
	bdf.IsBDF, bdf.Variant = true, "BDF+C"
	paths := []string{WriteFile(t, "a.edf", EDFOf(r).Bytes()), WriteFile(t, "named wrongly.csv", bdf.Bytes()), WriteFile(t, "a.csv", []byte(CSVOf(r)))}
	for _, orientation := range []string{"MULTIPLEXED", "VECTORIZED"} {
		for _, binaryFormat := range []string{"INT_16", "INT_32", "IEEE_FLOAT_32"} {
			paths = append(paths, WriteBrainVision(t, r, orientation, binaryFormat, ""))
		}
	}
	for _, path := range append(paths, strings.Replace(paths[3], ".vhdr", ".eeg", 1)) {
		set := cut(t, ImageryOptions(), path)
		sameRows(t, want, set, path)
		assert.Empty(t, set.Warnings)
	}
}

func TestAnImpulseAtAMarkerLandsOnSampleZero(t *testing.T) {
	r := &dataset.Recording{Rate: 250, Channels: []string{"Cz"}, Samples: [][]float64{make([]float64, 500)}, Events: []dataset.Event{{"S  7", 0.804}}}
	r.Samples[0][201] = 50
	path := WriteBrainVision(t, r, "MULTIPLEXED", "INT_16", "Mk9=Response,R  7,5\n")
	for _, typed := range []string{"Stimulus/S  7", "S  7", "s7", "7"} {
		set := cut(t, dataset.Options{Events: []string{typed + "=go"}, Window: [2]float64{0, 0.02}}, path)
		assert.Equal(t, [][][]float64{{{50, 0, 0, 0, 0}}}, set.Trials, typed)
	}
}

func TestWindowsAtAGapAreCountedAndLeftOut(t *testing.T) {
	r := imagery()
	file := EDFOf(r)
	file.Variant = "EDF+D"
	sameRows(t, inMemory(t, r), cut(t, ImageryOptions(), WriteFile(t, "whole.edf", file.Bytes())))

	file.Stamps = []float64{0, 1, 2, 3, 10, 11, 12, 13, 14, 15}
	file.Events = []dataset.Event{{"T1", 1}, {"T2", 3}, {"T1", 11}, {"T2", 15}}
	set := cut(t, ImageryOptions(), WriteFile(t, "gap.edf", file.Bytes()))
	assert.Equal(t, []float64{1, 11}, set.Times)
	WarnedOnce(t, set.Warnings, "2 of 4 windows are left out", "1 where the window crosses a gap", "1 where the window runs off")
	after := &dataset.Recording{Rate: 100, Channels: r.Channels, Samples: Between(r.Samples, 400, 1000), Events: []dataset.Event{{"T1", 1}, {"T2", 3}}}
	Close(t, inMemory(t, after).Matrices[0], set.Matrices[1], 1e-9, "the filter starts anew")

	WarnedOnce(t, cut(t, ImageryOptions(), WriteBrainVision(t, r, "MULTIPLEXED", "INT_16", "Mk9=New Segment,,151\n")).Warnings, "1 where the window crosses a gap")
	lines := strings.SplitAfter(CSVOf(r), "\n")
	set = cut(t, ImageryOptions(), WriteFile(t, "a.csv", []byte(strings.Join(slices.Delete(lines, 150, 162), ""))))
	assert.Equal(t, []float64{3, 5, 7}, set.Times)
}

func TestTheNumberOfRecordsComesFromTheFilesSize(t *testing.T) {
	file := EDFOf(imagery())
	whole := file.Bytes()
	file.Claimed = -1
	r := opened(t, WriteFile(t, "a.edf", file.Bytes()), dataset.Options{})
	assert.Equal(t, 10.0, r.Seconds())
	assert.Empty(t, r.Warnings)

	r = opened(t, WriteFile(t, "a.edf", whole[:len(whole)-9]), dataset.Options{})
	assert.Len(t, samplesOf(t, r)[0], 900)
	WarnedOnce(t, r.Warnings, "cut short")
}

func TestChannelsArePickedBeforeTheirRatesAreCompared(t *testing.T) {
	file := EDFOf(imagery())
	file.Signals = append(file.Signals, Signal{Label: "Breath", Unit: "mV", Rate: 10, Samples: make([]float64, 100)})
	path := WriteFile(t, "a.edf", file.Bytes())
	_, err := dataset.Open(path, ImageryOptions())
	assert.ErrorContains(t, err, `100 Hz for ["E0" "E1" "E2"], 10 Hz for ["Breath"]`)
	assert.Equal(t, []string{"E0", "E1", "E2"}, opened(t, path, dataset.Options{DropChannels: []string{"breath"}}).Channels)
	assert.Equal(t, []string{"E2", "E0"}, opened(t, path, dataset.Options{Channels: "e2, E0"}).Channels)
	assert.Equal(t, 10.0, opened(t, path, dataset.Options{Channels: WriteFile(t, "keep.txt", []byte("name\nBreath\n"))}).Rate)
	_, err = dataset.OpenRecordings([]string{path}, dataset.Options{DropChannels: []string{"Breath", "Bread"}})
	assert.ErrorContains(t, err, `no channel "Bread"`)
}

func TestNamesAndUnitsMatchAcrossFiles(t *testing.T) {
	r := imagery()
	r.Channels = []string{"Fp1", "Fc5", "Cz"}
	want, plain := inMemory(t, r), WriteFile(t, "plain.edf", EDFOf(r).Bytes())
	for _, micro := range []string{"uV", "\xb5V", "\u00b5V", "\u03bcV", "UV"} {
		file := EDFOf(r)
		for i, label := range []string{"EEG FP1-Ref", "FC5.", "Cz.."} {
			file.Signals[i].Label, file.Signals[i].Unit = label, micro
		}
		slices.Reverse(file.Signals)
		set := cut(t, ImageryOptions(), plain, WriteFile(t, "other.edf", file.Bytes()))
		sameRows(t, want, set.Subset([]int{4, 5, 6, 7}), micro)
		assert.Equal(t, "µV", set.Windowing.Unit)
		assert.Equal(t, []string{"plain.edf", "other.edf"}, lists.Distinct(set.Groups))
	}
	file := EDFOf(r)
	file.Signals[1].Unit, file.Signals[2].Label = "mV", "Fp1"
	other := opened(t, WriteFile(t, "a.edf", file.Bytes()), dataset.Options{})
	assert.Equal(t, []string{"Fp1-0", "Fc5", "Fp1-1"}, other.Channels)
	assert.InDelta(t, 1000*r.Samples[1][5], samplesOf(t, other)[1][5], 1e-6)

	faster := Seed(1).Imagery(3, 128, 4, 2)
	_, err := dataset.OpenAll([]string{plain, WriteFile(t, "b.edf", EDFOf(faster).Bytes())}, ImageryOptions())
	assert.ErrorContains(t, err, "its rate is 128 Hz, but that of "+plain+" is 100 Hz")
}

func TestStatusEventsAreChangesOfTheLowBits(t *testing.T) {
	file, status := EDFOf(imagery()), make([]float64, 1000)
	for at := range status {
		status[at] = float64(-0x400000+at/70%2<<20+map[int]int{10: 3, 11: 2, 50: 0xffff}[at/10]) / 10
	}
	file.IsBDF, file.Variant, file.Signals = true, "", append(file.Signals, Signal{Label: "Status", Unit: "Boolean", Rate: 100, Samples: status})
	r := opened(t, WriteFile(t, "a.bdf", file.Bytes()), dataset.Options{})
	assert.Equal(t, []dataset.Event{{"3", 1}, {"2", 1.1}, {"65535", 5}}, r.Events)
	assert.Equal(t, []string{"Status (a trigger)"}, r.LeftOut)
}

func TestBIDS(t *testing.T) {
	root := t.TempDir()
	write := func(path string, content []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, path), content, 0o644))
	}
	write("task-x_events.tsv", []byte("\uFEFFonset\tduration\ttrial_type\tvalue\n1\t0\tleft\t7\n3.0\tn/a\tright\t8\n5\t0\tn/a\t7\n"))
	for seed, name := range []string{"sub-01/ses-a/eeg/sub-01_ses-a", "sub-01/ses-b/eeg/sub-01_ses-b", "sub-02/ses-a/eeg/sub-02_ses-a", "derivatives/sub-03"} {
		write(name+"_task-x_eeg.edf", EDFOf(Seed(uint64(seed)).Imagery(5, 100, 4, 2)).Bytes())
		write(name+"_task-x_channels.tsv", fmt.Appendf(nil, "name\ttype\tstatus\nE0\tEEG\tgood\nE1\tEOG\tgood\nE2\tEEG\t%s\n", []string{"good", "bad"}[seed%2]))
	}
	o := ImageryOptions()
	o.Events = []string{"left", "right"}
	set := cut(t, o, root)
	assert.Equal(t, []string{"E0", "E3", "E4"}, set.Channels)
	assert.Equal(t, []string{"sub-01/ses-a", "sub-01/ses-b", "sub-02/ses-a"}, lists.Distinct(set.Recordings()))
	assert.Equal(t, slices.Repeat([]string{"left", "right"}, 3), set.Labels)
	WarnedOnce(t, set.Warnings, `["E2"] are absent or bad`)

	o.Events, o.EventColumn = []string{"7=a", "8=b"}, "value"
	assert.Equal(t, []string{"a", "b", "a"}, cut(t, o, filepath.Join(root, "sub-02")).Labels)
	o.Labels, o.LabelColumn = WriteFile(t, "participants.tsv", []byte("participant_id\tdx\nsub-02\till\nsub-01\twell\n")), "dx"
	assert.Equal(t, []string{"well", "ill"}, lists.Distinct(cut(t, o, root).Labels))
	o.EventColumn = "stim"
	_, err := dataset.Open(root, o)
	assert.ErrorContains(t, err, `["onset" "duration" "trial_type" "value"]`)
}

func TestTextAsItIsSaved(t *testing.T) {
	r := imagery()
	want, clean := inMemory(t, r), CSVOf(r)
	header, body, _ := strings.Cut(clean, "\n")
	inEachLine := func(change func(t int, cells []string) []string) string {
		lines := strings.Split(strings.TrimSpace(body), "\n")
		for t, line := range lines {
			lines[t] = strings.Join(change(t, strings.Split(line, ",")), ",")
		}
		return strings.Join(lines, "\n") + "\n"
	}
	for name, text := range map[string]string{
		"decimal commas": strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"spaces":         strings.NewReplacer(",", "  ", "\n", "\r").Replace(clean),
		"a title":        "\uFEFFSubject 3, day 2\n\n" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"savetxt":        "# " + clean,
		"units":          header + "\ns,uV,uV,uV,\n" + body,
		"units in names": "Time (s),E0 (uV),E1 [uV],E2_uV,Marker\n" + body,
		"a stated rate":  "# Sampling rate: 100 Hz\nsample,E0,E1,E2,trigger\n" + inEachLine(func(t int, cells []string) []string { return append([]string{fmt.Sprint(t)}, cells[1:]...) }),
		"Muse": "timestamps,E0,E1,E2,Right AUX,Marker0\n" + inEachLine(func(t int, cells []string) []string {
			return slices.Concat([]string{fmt.Sprintf("%.3f", 1486223115+float64(t)/100.01)}, cells[1:4], []string{fmt.Sprint(t % 7), cells[4]})
		}),
		"stamps in bursts of milliseconds": header + "\n" + inEachLine(func(t int, cells []string) []string {
			return append([]string{fmt.Sprint(1557936053000 + t/3*30)}, cells[1:]...)
		}),
	} {
		set := cut(t, ImageryOptions(), WriteFile(t, "a.txt", []byte(text)))
		sameRows(t, want, set, name)
		assert.Empty(t, set.Warnings, name)
	}

	bare, o := WriteFile(t, "bare.csv", []byte(inEachLine(func(_ int, cells []string) []string { return cells[1:] }))), ImageryOptions()
	o.EventColumn, o.Channels = "3", "E0,E1,E2"
	_, err := dataset.Open(bare, o)
	assert.ErrorContains(t, err, "Options.Rate")
	o.Rate = 100
	sameRows(t, want, cut(t, o, bare))

	o = ImageryOptions()
	o.Rate = 250
	_, err = dataset.Open(WriteFile(t, "a.csv", []byte(clean)), o)
	assert.ErrorContains(t, err, "the time stamps show 100 Hz, and not 250 Hz")
	_, err = dataset.Open(WriteFile(t, "a.csv", []byte(strings.Replace(clean, "\n2.0000,", "\n2.0000,oops", 1))), ImageryOptions())
	assert.ErrorContains(t, err, `line 202, column "E0"`)
}

func TestAnEventThatIsSpeltAnotherWayIsNamed(t *testing.T) {
	r := imagery()
	r.Events[2].Name = "t1"
	WarnedOnce(t, inMemory(t, r).Warnings, `the events ["t1"] are left out`)
}

func TestOpenBCI(t *testing.T) {
	text := "%OpenBCI Raw EEG Data\n%Number of channels = 3\n%Sample Rate = 250.0 Hz\n"
	for at, row := range Seed(1).Normal(50, 600, 3).Rows() {
		if at != 300 {
			text += fmt.Sprintf("%d, %.2f, -187500.02, %.2f, %.3f, 12:00:53.329, %d\n", at%256, row[0], row[1], row[2], 1557936053329+at/9*36)
		}
	}
	r := opened(t, WriteFile(t, "OpenBCI-RAW.txt", []byte(text)), dataset.Options{})
	assert.Equal(t, []string{"EXG Channel 0", "EXG Channel 2"}, r.Channels)
	assert.Equal(t, []any{250.0, "µV", 2.4}, []any{r.Rate, r.Unit, r.Seconds()})
	WarnedOnce(t, r.Warnings, `"EXG Channel 1" is railed`)
	WarnedOnce(t, r.Notes, "gaps, which no window or filter crosses: 1")
}

func TestWhatIsWrongWithTheOptionsIsNamed(t *testing.T) {
	path := WriteFile(t, "a.edf", EDFOf(imagery()).Bytes())
	for phrase, change := range map[string]func(o *dataset.Options){
		"events    T1 (2), T2 (2)":    func(o *dataset.Options) { o.Events = nil },
		"rate      100 Hz":            func(o *dataset.Options) { o.Window = [2]float64{} },
		"T3: there is no such event":  func(o *dataset.Options) { o.Events = []string{"T1", "T3"} },
		"name each event once":        func(o *dataset.Options) { o.Events = []string{"T1=a", "T1=b"} },
		"so none is left":             func(o *dataset.Options) { o.Window = [2]float64{500, 3500} },
		"too long":                    func(o *dataset.Options) { o.Window = [2]float64{0, 1e9} },
		"50 Hz, which is half the":    func(o *dataset.Options) { o.Band = [][2]float64{{8, 70}} },
		"Options.Notch = 50":          func(o *dataset.Options) { o.Notch = []float64{50} },
		"the file's rate is 100 Hz":   func(o *dataset.Options) { o.Rate = 250 },
		"there is no such channel":    func(o *dataset.Options) { o.EventColumn = "TRIG" },
		"at least two samples apart":  func(o *dataset.Options) { o.Window = [2]float64{1, 1.001} },
		`the channel "Cz" is missing`: func(o *dataset.Options) { o.Channels = "Cz" },
	} {
		o := ImageryOptions()
		change(&o)
		_, err := dataset.Open(path, o)
		assert.ErrorContains(t, err, phrase)
	}
	for name, content := range map[string]string{"a_raw.fif": "x", "a.bin": "GDF 2.20", "b.bin": "XDF:", "a.set": "MATLAB 5.0"} {
		_, err := dataset.Open(WriteFile(t, name, []byte(content)), dataset.Options{})
		assert.ErrorContains(t, err, "mne.io.Raw")
	}
	_, err := dataset.Open(Testdata("formats", "same", "plain.npz"), ImageryOptions())
	assert.ErrorContains(t, err, "it is no recording")
	_, err = dataset.OpenAll([]string{path, Testdata("formats", "same", "plain.npz")}, ImageryOptions())
	assert.ErrorIs(t, err, dataset.ErrNotARecording)
}

func TestAFilterBankHasABlockForEachBand(t *testing.T) {
	path, o := WriteFile(t, "a.edf", EDFOf(imagery()).Bytes()), ImageryOptions()
	second := cut(t, o, path)
	o.Band = append([][2]float64{{1, 8}}, o.Band...)
	bank := cut(t, o, path)
	assert.Equal(t, []any{6, 2, "E0 (band 2)"}, []any{bank.Size, bank.Bands, bank.Channels[3]})
	assert.Equal(t, append([]float64{0, 0, 0}, second.Matrices[1][:3]...), bank.Matrices[1][18:24])
}

func TestARecordingPassesThroughMemoryInPieces(t *testing.T) {
	file := EDFOf(Seed(1).Imagery(16, 1000, 150, 2))
	file.Events = file.Events[:2]
	data := file.Bytes()
	path := WriteFile(t, "long.edf", data)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.Equal(t, 2, cut(t, ImageryOptions(), path).Len())
	runtime.ReadMemStats(&after)
	assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), len(data)/3)
}

// fuzzRecording takes any file that opens as far as its rows. The samples must be as many as the recording's length allows.
func fuzzRecording(f *testing.F, name string, beside map[string][]byte, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	folder := f.TempDir()
	for other, content := range beside {
		require.NoError(f, os.WriteFile(filepath.Join(folder, other), content, 0o644))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o644))
		path := filepath.Join(folder, name)
		if strings.HasSuffix(name, ".tsv") {
			path = folder
		}
		o := dataset.Options{Events: []string{"T1"}, Window: [2]float64{0, 0.5}, MaxMemory: 1 << 24}
		if name == "events" {
			path, o.EventFile, o.Every = filepath.Join(folder, "a.edf"), path, 0.5
		}
		recordings, err := dataset.OpenRecordings([]string{path}, o)
		if err == nil {
			count := 0
			err = recordings[0].EachPiece(func(_ int, piece [][]float64) error {
				count += len(piece[0])
				return nil
			})
			require.LessOrEqual(t, float64(count), recordings[0].Seconds()*recordings[0].Rate*(1+1e-9)+1)
		}
		if err == nil && recordings[0].Rate < 1e4 {
			_, err = dataset.Cut(recordings, o)
		}
		if err != nil {
			require.NotContains(t, err.Error(), "runtime error")
		}
	})
}

func tiny() *dataset.Recording { return Rounded(Seed(1).Imagery(2, 8, 1, 2)) }

func FuzzEDF(f *testing.F) {
	gapped := EDFOf(tiny())
	gapped.IsBDF, gapped.Variant, gapped.Stamps, gapped.Signals[1].Label = true, "BDF+D", []float64{0, 1, 5, 6}, "Status"
	fuzzRecording(f, "a.edf", nil, EDFOf(tiny()).Bytes(), gapped.Bytes())
}

func FuzzEventFile(f *testing.F) {
	fuzzRecording(f, "events", map[string][]byte{"a.edf": EDFOf(tiny()).Bytes()}, EDFOf(tiny()).Bytes(),
		[]byte("onset,duration,label\n0,2,T1\n2,1,BAD\n"), []byte("Start (s);End (s);Stage\n0,5;3;T1\n"))
}

func FuzzTableOfRecordings(f *testing.F) {
	fuzzRecording(f, "files.csv", map[string][]byte{"a.edf": EDFOf(tiny()).Bytes(), "e.csv": []byte("onset,label\n1,T1\n")},
		[]byte("file,event_file,group\na.edf,e.csv,anna\n"))
}

func FuzzContinuousArray(f *testing.F) {
	r := With(tiny(), "trigger", Pulses(tiny(), 4))
	fuzzRecording(f, "a.npz", nil, ReadFile(f, WriteNpz(f, Keys{"X": device.Of(slices.Concat(r.Samples...), 3, 32), "fs": device.Of([]float64{8}, 1)})))
}

func brainVisionFiles(f *testing.F) map[string][]byte {
	path, files := WriteBrainVision(f, tiny(), "VECTORIZED", "INT_16", "Mk9=New Segment,,20\n"), map[string][]byte{}
	for _, name := range []string{"new.vhdr", "new.vmrk", "new.eeg"} {
		files[name] = ReadFile(f, filepath.Join(filepath.Dir(path), name))
	}
	return files
}

func FuzzBrainVisionHeader(f *testing.F) {
	files := brainVisionFiles(f)
	fuzzRecording(f, "new.vhdr", files, files["new.vhdr"])
}

func FuzzBrainVisionMarkers(f *testing.F) {
	files := brainVisionFiles(f)
	fuzzRecording(f, "new.vmrk", files, files["new.vmrk"])
}

func FuzzSamples(f *testing.F) {
	fuzzRecording(f, "a.csv", nil, []byte(strings.Replace(CSVOf(tiny()), "time", "time (s)", 1)),
		[]byte("%OpenBCI\n%Number of channels = 1\n%Sample Rate = 4 Hz\n0, 1.5, 0\n1, 2.5, 0\n3, 1, 0\n4, 2, 0\n"),
		[]byte("# fs=2\nTimeStamp;\"RAW_a\";Elements\n12:00:00;1,5;\n12:00:00.5;;T1\n12:00:00.5;2;\n12:00:01;3;\n"))
}

func FuzzBIDS(f *testing.F) {
	fuzzRecording(f, "sub-1_events.tsv", map[string][]byte{"sub-1_eeg.edf": EDFOf(tiny()).Bytes()}, []byte("onset\ttrial_type\tvalue\n1\tT1\tn/a\n"))
}
