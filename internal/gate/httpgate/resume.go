package httpgate

import (
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpaudit/mcp-audit/internal/mcp"
)

// maxBroken bounds the calls that wait for their stream to be resumed.
const maxBroken = 1024

// brokenStreams holds calls whose stream ended before their answer. In a legacy
// session that does not cancel them, so their time limit runs on, and a client
// that resumes the stream on this replica hears when it has passed.
type brokenStreams = *lru.Cache[streamEnd, *wire]

type streamEnd struct{ session, eventID string }

func newBrokenStreams() brokenStreams {
	streams, _ := lru.New[streamEnd, *wire](maxBroken) // the size is positive
	return streams
}

func (x *exchange) streamEnd() streamEnd {
	return streamEnd{x.wire.header.Get(sessionHeader), x.lastEventID}
}

func (x *exchange) resumable() bool { return x.lastEventID != "" && !x.wire.modern() }

func (x *exchange) resumes() bool {
	return x.request.Method == http.MethodGet && x.request.Header.Get(resumeHeader) != ""
}

// resumed returns the wire of the request whose answer this exchange is to bring.
func (x *exchange) resumed() *wire {
	if x.request.Method == http.MethodGet {
		x.lastEventID = x.request.Header.Get(resumeHeader)
		if call, found := x.broken.Peek(x.streamEnd()); found && x.broken.Remove(x.streamEnd()) {
			return call
		}
	}
	return x.wire
}

// settle lets the gate forget a request, unless it is a call that is still running.
func (x *exchange) settle(call *wire) {
	call.leave()
	timed := !x.gate.DryRun && (mcp.IsCall(x.method) || call != x.wire)
	running := timed && call.inSession() && call.forwarded.Awaited()
	switch {
	case running && x.resumable():
		x.broken.Add(x.streamEnd(), call)
	case running && x.request.Context().Err() != nil:
		// The client has gone for good, and the time limit will end the call.
	default:
		call.forwarded.Done()
	}
}
