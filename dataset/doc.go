// Package dataset holds the data of a study, and reads it from files.
//
// A [Set] has one row for each example: a matrix or a trial, with its id, label, group, session and covariates.
// There are four ways to get one:
//
//   - [Read] and [Open] read NumPy's npy and npz, MATLAB v5 and v7, CSV and TSV, and tables that name a file for each row.
//   - [OpenAll] and [Cut] filter continuous recordings and cut them into trials. They take EDF, BDF, BrainVision, text,
//     BIDS folders, or a [Recording] that a program fills in.
//   - [FromArray] interprets an array in memory as it would one in a file.
//   - A program may fill in a Set itself.
//
// Where a file could mean two things, nothing is guessed: the error names the field of [Options] that settles it.
//
// Of this module it may import only the root package, internal/data, internal/compute/linalg and internal/base.
package dataset
