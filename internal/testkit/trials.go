package testkit

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// Trials returns white noise in four channels, with labels that alternate 0 and 1. The classes have the same covariance,
// and differ in what the named embedding sees.
func (r Random) Trials(embedding string, count, samples int) *dataset.Set {
	set := &dataset.Set{Source: "made", Size: 4, NumericLabels: true}
	for i := range count {
		trial, sign, phase := r.Normal(1, 4, samples).Rows(), float64(2*(i%2)-1), 2*math.Pi*r.Float64()
		for t := range samples {
			switch time := float64(t); embedding {
			case "mean":
				trial[0][t] += 0.5 * sign
			case "delays":
				trial[0][t] += sign * trial[1][(t+1)%samples]
			case "evoked":
				trial[0][t] += 1.5 * sign * math.Sin(time*time/100) * math.Exp(-time/float64(samples))
			case "bands":
				trial[0][t] += math.Sin(2*math.Pi*(0.25+0.05*sign)*time + phase)
			}
		}
		set.Trials, set.Labels = append(set.Trials, trial), append(set.Labels, strconv.Itoa(i%2))
	}
	return set
}

// People returns 3×3 matrices of three classes in turn, for people from p0 on. Each class makes one channel loud, and which
// one depends on the person, so no shared classifier can serve them all. Each person has gains of their own, too.
func (r Random) People(people, each int) *dataset.Set {
	set := &dataset.Set{Source: "made", Size: 3, NumericLabels: true}
	for person := range people {
		gains := Seed(uint64(person)).Normal(0.7, 3).Data
		for i := range each {
			z := r.Normal(1, 3, 64)
			floats.Scale(2, z.Row((i+person)%3))
			for channel, gain := range gains {
				floats.Scale(math.Exp(gain), z.Row(channel))
			}
			set.Matrices, set.Labels = append(set.Matrices, SecondMoment(z)), append(set.Labels, strconv.Itoa(i%3))
			set.Groups = append(set.Groups, fmt.Sprint("p", person))
		}
	}
	return set
}
