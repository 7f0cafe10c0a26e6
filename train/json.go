package train

// A type that embeds Scores inherits their UnmarshalJSON, which would read nothing else. So each has its own.

import (
	"cmp"
	"encoding/json"
	"math"
)

// ownMethod hides an inherited UnmarshalJSON from encoding/json, as the field of that name.
type ownMethod struct{}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Part) UnmarshalJSON(data []byte) error {
	type plain Part
	return cmp.Or(p.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(p)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fold) UnmarshalJSON(data []byte) error {
	type plain Fold
	return cmp.Or(f.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(f)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Baseline) UnmarshalJSON(data []byte) error {
	type plain Baseline
	b.Difference.Low, b.Difference.High = Score(math.NaN()), Score(math.NaN())
	return cmp.Or(b.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(b)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Evaluation) UnmarshalJSON(data []byte) error {
	type plain Evaluation
	return cmp.Or(e.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(e)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Validation) UnmarshalJSON(data []byte) error {
	type plain Validation
	v.Evaluation, v.PValue, v.UnshuffledScore = &Evaluation{}, Score(math.NaN()), Score(math.NaN())
	return cmp.Or(v.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(v)}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *ByGroup) UnmarshalJSON(data []byte) error {
	type plain ByGroup
	return cmp.Or(b.Scores.UnmarshalJSON(data), json.Unmarshal(data, &struct {
		*plain
		UnmarshalJSON ownMethod `json:"-"`
	}{plain: (*plain)(b)}))
}
