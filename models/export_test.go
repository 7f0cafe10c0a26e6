package models

// Compilations counts the graphs of the plain classifier.
func (m *Model) Compilations() int { return m.predictors[len(m.predictors)-1].Compilations() }
