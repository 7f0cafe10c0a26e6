package report_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func ExampleOfValidation() {
	ctx := context.Background()
	be, err := backend.Open(backend.Default)
	if err != nil {
		log.Fatal(err)
	}
	defer be.Finalize()
	set, _, err := dataset.Example()
	if err != nil {
		log.Fatal(err)
	}
	validation, err := train.CrossValidate(ctx, be, set, train.Options{Metric: manifold.LEM, L2: new(1e-3)}, train.Protocol{})
	if err != nil {
		log.Fatal(err)
	}
	page, err := report.OfValidation(ctx, be, set, validation)
	if err != nil {
		log.Fatal(err)
	}
	html, err := page.HTML() // or page.Save("report.html")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(validation.Count, "matrices;", "the page has charts:", bytes.Contains(html, []byte("<svg")))
	// Output: 270 matrices; the page has charts: true
}
