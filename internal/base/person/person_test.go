package person

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	groups, sessions := []string{"anna"}, []string{"day1"}
	assert.Nil(t, All(nil, nil, false))
	assert.Equal(t, "anna", All(groups, nil, false)[0].Name())
	assert.Equal(t, "day1", All(nil, sessions, false)[0].Name())
	assert.Equal(t, "anna/day1", All(groups, sessions, false)[0].Name())
	assert.Equal(t, "day1", All(groups, sessions, true)[0].Name())
}

func TestFindFallsBackOnlyToTheSameSubject(t *testing.T) {
	index := NewIndex([]string{"anna", "anna/day1", "paris"})
	assert.Equal(t, 1, index.Find(ID{Group: "anna", Session: "day1"}))
	assert.Equal(t, 0, index.Find(ID{Group: "anna", Session: "day2"}))
	assert.Equal(t, -1, index.Find(ID{Group: "ben", Session: "day1"}))
	assert.Equal(t, 2, index.Find(ID{Group: "ben", Session: "paris", IsSite: true}))
	assert.Equal(t, -1, index.Find(ID{Group: "paris", Session: "rome", IsSite: true}))
}

func TestParseTakesTheLongestKnownSubject(t *testing.T) {
	subjects := []string{"lab", "lab/anna"}
	assert.Equal(t, ID{Group: "lab/anna", Session: "day1"}, Parse("lab/anna/day1", subjects))
	assert.Equal(t, ID{Group: "ben/day1"}, Parse("ben/day1", subjects))
}

func TestASessionAloneIsCompletedOnlyForOneSubject(t *testing.T) {
	assert.Equal(t, "anna/day1", Complete("day1", []string{"anna", "anna/day1"}))
	assert.Empty(t, Complete("day1", []string{"anna/day1", "ben/day2"}))
	assert.Equal(t, "ben", Complete("ben", []string{"anna", "ben"}))
}
