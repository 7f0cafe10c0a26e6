package device

// Fitted carries a pipeline.Fitted and an *outlier.Watch from package train to models.Assemble, whose released signature names this type.
type Fitted struct{ Pipelines, Watch any }
