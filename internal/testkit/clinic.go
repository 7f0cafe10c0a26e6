package testkit

import (
	"fmt"
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/dataset"
)

// Clinic returns 6×6 covariances of 80 people from two sites, with 85% patients at site A and 15% at B. The site mixes the channels,
// and age makes channel 5 louder. A patient's channel 0 has gain times its amplitude, so with 1 the matrices know no diagnosis.
func (r Random) Clinic(gain float64) *dataset.Set {
	const people, n, samples, rare = 80, 6, 200, 6
	set := &dataset.Set{Source: "the clinic", Size: n, Covariates: map[string][]string{}}
	scanners := [][]float64{r.NearIdentity(n, 0.2).Data, r.NearIdentity(n, 0.2).Data}
	for i, person := range r.Perm(people) {
		site, age, z := person%2, 20+r.IntN(50), r.Normal(1, n, samples)
		label := "control"
		if (person/2 < rare) == (site == 1) {
			label = "patient"
			floats.Scale(gain, z.Row(0))
		}
		floats.Scale(math.Exp(float64(age-45)/100), z.Row(5))
		set.Matrices, set.Labels = append(set.Matrices, Mix(scanners[site], SecondMoment(z))), append(set.Labels, label)
		set.Groups = append(set.Groups, fmt.Sprintf("sub-%02d", i))
		for name, value := range map[string]string{"site": "AB"[site : site+1], "age": strconv.Itoa(age), "sex": []string{"F", "M"}[r.IntN(2)]} {
			set.Covariates[name] = append(set.Covariates[name], value)
		}
	}
	return set
}
