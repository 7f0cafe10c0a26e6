package device

// Letting several processes share one piece of work.

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// A Ledger holds the parts of a piece of work that are done. Every process starts the same work, and stops with ErrPending at the
// first step that lacks parts, once it has done those assigned to it. With every part in the ledger the work runs to its end.
type Ledger struct {
	// Pieces is about how many parts to make of work that can be cut anywhere.
	Pieces int
	// Done has each part's result by its name, and gains those of the Assigned.
	Done     map[string][]byte
	Assigned []string
	// Pending is set to the parts that a Step still lacks.
	Step    string
	Pending []string
}

// ErrPending says that the ledger lacks parts.
var ErrPending = errors.New("parts of the work are yet to be done")

type ledgerKey struct{}

// WithLedger returns a context under which Parts shares its work through a ledger.
func WithLedger(ctx context.Context, l *Ledger) context.Context {
	return context.WithValue(ctx, ledgerKey{}, l)
}

// Ledger returns the context's ledger, or nil for work that one process does alone.
func (e Env) Ledger() *Ledger {
	l, _ := e.Value(ledgerKey{}).(*Ledger)
	return l
}

// Parts runs count jobs as Env.Each does, and returns their results, which encoding/gob must be able to encode whole.
// Under a ledger, other processes may do some of the jobs.
func Parts[T any](env Env, step string, count, atOnce int, work func(env Env, i int) (T, error)) ([]T, error) {
	results, l := make([]T, count), env.Ledger()
	if l == nil {
		return results, env.Each(count, atOnce, func(env Env, i int) (err error) {
			results[i], err = work(env, i)
			return err
		})
	}
	env.Context = WithLedger(env.Context, nil) // a part is done whole
	names := lists.Map(lists.Range(0, count), func(i int) string { return fmt.Sprint(step, " ", i) })
	for i, name := range names {
		if !slices.Contains(l.Assigned, name) {
			continue
		}
		result, err := work(env, i)
		if err != nil {
			return nil, err
		}
		var encoded bytes.Buffer
		if err := gob.NewEncoder(&encoded).Encode(result); err != nil {
			return nil, err
		}
		l.Done[name] = encoded.Bytes()
	}
	if l.Pending = lists.Keep(names, func(name string) bool { return l.Done[name] == nil }); l.Pending != nil {
		l.Step = step
		return nil, ErrPending
	}
	for i, name := range names {
		if err := gob.NewDecoder(bytes.NewReader(l.Done[name])).Decode(&results[i]); err != nil {
			return nil, err
		}
	}
	return results, nil
}
