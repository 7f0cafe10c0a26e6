package device

// Fitted carries a pipeline.Fitted from package train to models.Assemble, whose released signature names this type.
type Fitted struct{ Pipelines any }
