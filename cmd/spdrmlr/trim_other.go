//go:build !linux || !cgo

package main

func keepTrimming() {}
