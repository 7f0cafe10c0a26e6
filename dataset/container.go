package dataset

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A container is a file of named arrays.
type container struct {
	format  string
	entries []entry
}

type entry struct {
	key     string
	dims    []int
	numeric bool
	load    func() (array, error)
}

func (c container) String() string {
	keys := make([]string, len(c.entries))
	for i, e := range c.entries {
		keys[i] = e.key + " " + shapeText(e.dims)
	}
	return "the file holds " + strings.Join(keys[:min(len(keys), 40)], ", ")
}

// only returns the one entry that passes the first test that any passes. With several, it returns none.
func (c container) only(tests ...func(entry) bool) (found *entry, several bool) {
	for _, test := range tests {
		passed := slices.DeleteFunc(slices.Clone(c.entries), func(e entry) bool { return !test(e) })
		if len(passed) == 1 {
			return &passed[0], false
		}
		if len(passed) > 1 {
			return nil, true
		}
	}
	return nil, false
}

// find returns the entry that the user chose, or else one with a usual name, or else the only one that fits.
func (c container) find(flag, chosen string, usual []string, fits ...func(entry) bool) (*entry, error) {
	if chosen != "" {
		usual, fits = []string{chosen}, nil
	}
	var tests []func(entry) bool
	for _, name := range usual {
		tests = append(tests,
			func(e entry) bool { return e.key == name },
			func(e entry) bool { return strings.EqualFold(e.key, name) },
			func(e entry) bool { return strings.HasSuffix(strings.ToLower(e.key), "."+strings.ToLower(name)) })
	}
	e, several := c.only(append(tests, fits...)...)
	switch {
	case several:
		return nil, fmt.Errorf("several arrays fit, so choose one with %s; %s", flag, c)
	case e == nil && chosen != "":
		return nil, fmt.Errorf("%s %s: there is no such key; %s", flag, chosen, c)
	}
	return e, nil
}

// take loads and uses an entry, unless it is nil.
func (e *entry) take(what string, set *Set, use func(array) error) error {
	if e == nil {
		return nil
	}
	a, err := e.load()
	if err == nil {
		set.note("%s from the key %s %s", what, e.key, shapeText(e.dims))
		err = use(a)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.key, err)
	}
	return nil
}

func (r *reading) readContainer(c container, err error) error {
	if err != nil {
		return err
	}
	if r.LabelColumn != "" || r.GroupColumn != "" {
		return fmt.Errorf("this is not a table: choose its arrays with --y-key and --groups-key; %s", c)
	}
	r.set.note("%s", c.format)
	x, err := c.find("--x-key", r.XKey, []string{"X"},
		func(e entry) bool { return e.numeric && len(e.dims) == 3 },
		func(e entry) bool { return e.numeric && !isVector(e.dims) })
	if err != nil {
		return err
	}
	if x == nil {
		return fmt.Errorf("no array looks like matrices; name one with --x-key, or %s; %s", saveAsArrays, c)
	}
	if err := x.take("matrices", r.set, r.takeMatrices); err != nil {
		return err
	}
	used, err := r.takeNames(c)
	if err != nil || r.Labels != "" {
		return err
	}
	y, err := c.find("--y-key", r.YKey, []string{"y", "labels", "label"}, func(e entry) bool {
		return e.key != x.key && !slices.Contains(used, e.key) && isVector(e.dims) && count(e.dims) == float64(r.set.Len())
	})
	if y == nil && r.YKey == "" { // prediction needs none
		if r.set.whyNoLabels = err; err == nil {
			r.set.whyNoLabels = fmt.Errorf("name them with --y-key, or give --labels FILE; %s", c)
		}
		return nil
	}
	if err != nil {
		return err
	}
	return y.take("labels", r.set, r.takeLabels)
}

// takeNames reads the groups, sessions and channels, and returns their keys.
func (r *reading) takeNames(c container) (used []string, err error) {
	sessionsKey := r.RecenterBy
	if r.sessionsInFile() {
		sessionsKey = ""
	}
	for _, names := range []struct {
		what, flag, chosen string
		usual              []string
		into               *[]string
	}{
		{"groups", "--groups-key", r.GroupsKey, []string{"groups", "group"}, &r.set.Groups},
		{"sessions", "--recenter-by", sessionsKey, nil, &r.set.Sessions},
		{"channel names", "--channels FILE", "", []string{"channels", "ch_names"}, &r.set.Channels},
	} {
		e, err := c.find(names.flag, names.chosen, names.usual)
		if err == nil {
			err = e.take(names.what, r.set, func(a array) (err error) {
				used = append(used, e.key)
				*names.into, err = a.names()
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return used, nil
}

func (r *reading) sessionsInFile() bool {
	info, err := os.Stat(r.RecenterBy)
	return err == nil && info.Mode().IsRegular()
}

// refuseKeys keeps an option that chooses nothing from passing unnoticed.
func (r *reading) refuseKeys() error {
	if r.XKey+r.YKey+r.GroupsKey != "" {
		return errors.New("this file has no keys: --x-key, --y-key and --groups-key are for npz and MATLAB files")
	}
	return nil
}
