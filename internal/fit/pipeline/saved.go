package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/compute/device"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// Saved is a pipeline without its arrays.
type Saved struct {
	Stages []SavedStage `json:"stages"`
	Head   head.Head    `json:"head"`
}

// A SavedStage is a stage's registered name, and its own JSON.
type SavedStage struct {
	Name     string          `json:"stage"`
	Settings json.RawMessage `json:"settings"`
}

// arrays lists all but the head's, by their names within the pipeline.
func (p *Pipeline) arrays() map[string]*device.Array {
	all := map[string]*device.Array{"mean": &p.Mean}
	for _, s := range p.Stages {
		if holder, ok := s.(stage.WithArrays); ok {
			for name, array := range holder.Arrays() {
				all[s.Name()+"/"+name] = array
			}
		}
	}
	return all
}

// Save returns the pipelines' descriptions, and their arrays under names such as 0/recentring/means and 1/head/weights.
func (f Fitted) Save() (saved []Saved, arrays map[string]device.Array, err error) {
	arrays = map[string]device.Array{}
	for i, p := range f {
		stages := lists.Map(p.Stages, func(s stage.Stage) SavedStage { return SavedStage{Name: s.Name()} })
		for k, s := range p.Stages {
			if stages[k].Settings, err = json.Marshal(s); err != nil {
				return nil, nil, err
			}
		}
		saved = append(saved, Saved{stages, p.Head})
		for name, array := range p.arrays() {
			if array.Data != nil {
				arrays[fmt.Sprintf("%d/%s", i, name)] = *array
			}
		}
		for path, array := range p.Head.Weights {
			arrays[fmt.Sprintf("%d/head%s", i, path)] = array
		}
	}
	return saved, arrays, nil
}

// Restore is the inverse of Save. It also reads the stages of older formats; Upgraded does the rest for those.
func Restore(saved []Saved, arrays map[string]device.Array) (f Fitted, err error) {
	for i, one := range saved {
		p := Pipeline{Head: one.Head}
		p.Head.Weights = Under(fmt.Sprintf("%d/head", i), arrays)
		for _, described := range one.Stages {
			if err := p.restore(described, Under(fmt.Sprint(i, "/", described.Name), arrays)); err != nil {
				return nil, err
			}
		}
		for name, array := range p.arrays() {
			*array = arrays[fmt.Sprintf("%d/%s", i, name)]
		}
		f = append(f, p)
	}
	return f, nil
}

func (p *Pipeline) restore(described SavedStage, arrays map[string]device.Array) error {
	if upgrade := olderStages[described.Name]; upgrade != nil {
		return p.restoreOlder(upgrade, described, arrays)
	}
	s, err := stage.New(described.Name)
	if err != nil {
		return err
	}
	p.Stages = append(p.Stages, s)
	return json.Unmarshal(described.Settings, s)
}

// Under returns the arrays whose names start with a prefix and a slash, by the rest of their names from the slash on.
func Under(prefix string, arrays map[string]device.Array) map[string]device.Array {
	under := map[string]device.Array{}
	for name, array := range arrays {
		if strings.HasPrefix(name, prefix+"/") {
			under[name[len(prefix):]] = array
		}
	}
	return under
}
