package device

// Fitted are the arrays that package train hands to package models. Being internal, they promise nothing.
type Fitted struct {
	Plain, Recentred map[string]Array // by the path of each variable
	Mean             Array
	GroupMeans       [][]float64
}
