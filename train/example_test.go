package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func ExampleFit() {
	ctx := context.Background()
	be, err := backend.Open("cpu")
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	set, test, err := dataset.Example() // or dataset.Read(path, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}

	model, summary, err := train.Fit(ctx, be, set, train.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	scores, err := train.Evaluate(ctx, model, test, models.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	answer, err := model.PredictMatrix(test.Matrices[0], "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: accuracy %.3f; the first speaker is %s\n", summary.Winner.Family(), scores.Accuracy, answer.Rows[0].Label)
	// Output: PEM(θ=0.5): accuracy 0.984; the first speaker is 1
}
