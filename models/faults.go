package models

import (
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// What makes a matrix bad. Use errors.Is to tell them apart.
var (
	ErrNotFinite  = stage.ErrNotFinite
	ErrZero       = stage.ErrZero
	ErrAsymmetric = dataset.ErrAsymmetric
	ErrIndefinite = stage.ErrIndefinite
)

// A Fault is a bad matrix. It has its Row in the set that was given, and an Err that names the file and the cause.
type Fault = stage.Fault
