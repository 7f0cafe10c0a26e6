package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALogTellsTheTimeLeft(t *testing.T) {
	var log strings.Builder
	var clock time.Time
	report := progressInLines(&log, func() time.Time { return clock })
	for done := range 101 {
		report("permuting", done, 100)
		clock = clock.Add(time.Second)
	}
	assert.Equal(t, "permuting\npermuting: 10%, about 1m30s left\npermuting: 20%, about 1m20s left\n"+
		"permuting: 40%, about 1m0s left\npermuting: 80%, about 20s left\n", log.String())
}
