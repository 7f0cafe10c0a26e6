package main

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
)

const classes = 4

// covariance returns matrix i of a synthetic set, which is of class i mod 4. It is the covariance of 2n normal
// samples, in which the channel with the class's number is a little stronger.
func covariance(i, n int, seed uint64) []float64 {
	random, trial := rand.New(rand.NewPCG(seed, uint64(i))), make([][]float64, n)
	for channel := range trial {
		trial[channel] = make([]float64, 2*n)
		for t := range trial[channel] {
			trial[channel][t] = random.NormFloat64()
		}
	}
	floats.Scale(1.25, trial[i%classes])
	return must(dataset.SCM.Covariance(trial))
}

func synthetic(count, n int, seed uint64) *dataset.Set {
	set := &dataset.Set{Size: n}
	for i := range count {
		set.Matrices, set.Labels = append(set.Matrices, covariance(i, n, seed)), append(set.Labels, strconv.Itoa(i%classes))
	}
	return set
}

// writeNpy writes an npy file of float64 one item at a time, so that the file may be larger than memory.
func writeNpy(to io.Writer, count int, itemShape string, item func(i int) []float64) {
	w := bufio.NewWriter(to)
	layout := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d,%s), }", count, itemShape)
	must(fmt.Fprintf(w, "\x93NUMPY\x01\x00\x76\x00%-117s\n", layout))
	for i := range count {
		check(binary.Write(w, binary.LittleEndian, item(i)))
	}
	check(w.Flush())
}

func (b *bench) npz(count, n int, seed uint64) string {
	return b.write(fmt.Sprintf("%dx%d_%d.npz", count, n, seed), synthetic(count, n, seed))
}

// write saves a set whose labels are numbers as an npz.
func (b *bench) write(name string, set *dataset.Set) string {
	path := b.path(name)
	file := must(os.Create(path))
	archive := zip.NewWriter(file)
	create := func(name string) io.Writer { return must(archive.CreateHeader(&zip.FileHeader{Name: name})) }
	writeNpy(create("X.npy"), set.Len(), fmt.Sprintf(" %d, %[1]d", set.Size), func(i int) []float64 { return set.Matrices[i] })
	writeNpy(create("y.npy"), set.Len(), "", func(i int) []float64 { return []float64{must(strconv.ParseFloat(set.Labels[i], 64))} })
	check(archive.Close())
	check(file.Close())
	return path
}

// npy writes a synthetic set as two npy files, and returns the arguments that name them.
func (b *bench) npy(count, n int) []string {
	x, y := must(os.Create(b.path("X.npy"))), must(os.Create(b.path("y.npy")))
	writeNpy(x, count, fmt.Sprintf(" %d, %[1]d", n), func(i int) []float64 { return covariance(i, n, 0) })
	writeNpy(y, count, "", func(i int) []float64 { return []float64{float64(i % classes)} })
	check(errors.Join(x.Close(), y.Close()))
	return []string{x.Name(), "--labels", y.Name()}
}
