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

// WithLedger has the work that is started with the context keep to a ledger.
func WithLedger(ctx context.Context, l *Ledger) context.Context {
	return context.WithValue(ctx, ledgerKey{}, l)
}

// Ledger is nil for work that one process does alone.
func (e Env) Ledger() *Ledger {
	l, _ := e.Value(ledgerKey{}).(*Ledger)
	return l
}

// Parts is Each for jobs that have a result, which encoding/gob must carry whole. Under a ledger, other processes may do them.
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
