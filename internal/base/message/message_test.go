package message

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/spdrmlr/spdrmlr"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

func TestErrorsKeepTheirParts(t *testing.T) {
	var badOption *spdrmlr.OptionError
	require.ErrorAs(t, BadOption(option.L2, -1, "must be at least %d", 0), &badOption)
	assert.Equal(t, []string{"Options.L2", "-1", "must be at least 0"}, []string{badOption.Option, badOption.Value, badOption.Reason})

	var badData *spdrmlr.DataError
	require.ErrorAs(t, BadData("a.npz", "ends early: %w", io.EOF), &badData)
	assert.Equal(t, "a.npz", badData.Source)
	assert.ErrorIs(t, badData, io.EOF)
}

func TestAPanicInAGoroutineBecomesAnError(t *testing.T) {
	var withError, withText errgroup.Group
	Go(&withError, func() error { panic(io.EOF) })
	Go(&withText, func() error { panic("no memory") })
	assert.ErrorIs(t, withError.Wait(), io.EOF)
	assert.EqualError(t, withText.Wait(), "no memory")
}

func TestANoticeIsSentOnce(t *testing.T) {
	var outer, inner []string
	defer Listen(func(text string) { outer = append(outer, text) })()
	Notice("first")
	stop := ListenForNew(func(text string) { inner = append(inner, text) })
	Notice("first")
	Notice("second")
	stop()
	Notice("third")
	assert.Equal(t, []string{"first", "third"}, outer)
	assert.Equal(t, []string{"second"}, inner)
}
