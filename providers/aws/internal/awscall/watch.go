package awscall

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Watch returns a copy of cfg for a provider to make its clients from. They note
// whether any attempt of a failed call may have landed, and refuse a 200 that is
// not the service's answer, which the SDK would take for an empty result.
func Watch(cfg sdk.Config) sdk.Config {
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), func(stack *middleware.Stack) error {
		w := &watcher{} // The SDK builds a stack for each call.
		return errors.Join(
			stack.Initialize.Add(w, middleware.Before),
			stack.Deserialize.Add(w, middleware.Before),
			stack.Deserialize.Add(bodyCheck{}, middleware.After),
		)
	})
	return cfg
}

// watcher follows the attempts of one call.
type watcher struct {
	sent          bool
	mayHaveLanded bool
}

// watchedError is the error of a call, with what its watcher saw.
type watchedError struct {
	watcher
	err error
}

func (e *watchedError) Error() string { return e.err.Error() }
func (e *watchedError) Unwrap() error { return e.err }

func (*watcher) ID() string { return "deed/Watch" }

func (w *watcher) HandleInitialize(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if err != nil {
		err = &watchedError{*w, err}
	}
	return out, metadata, err
}

func (w *watcher) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	w.sent = true
	if err == nil || refusal(err, nil) == nil && !neverConnected(err) {
		w.mayHaveLanded = true
	}
	return out, metadata, err
}

// bodyCheck looks at the start of each successful reply.
type bodyCheck struct{}

const bodyStart = 256

var (
	rootElement  = regexp.MustCompile(`^\s*(<\?xml[^>]*>\s*)?<\w+(Response|Result)[\s/>]`)
	errNotAnswer = errors.New("the reply reports success, but its body is not an AWS response")
)

func (bodyCheck) ID() string { return "deed/BodyCheck" }

func (bodyCheck) HandleDeserialize(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	response, ok := out.RawResponse.(*smithyhttp.Response)
	if err != nil || !ok || response.StatusCode >= http.StatusMultipleChoices {
		return out, metadata, err
	}
	body := bufio.NewReaderSize(response.Body, bodyStart)
	start, err := body.Peek(bodyStart)
	if err != nil && !errors.Is(err, io.EOF) || !rootElement.Match(start) {
		_ = response.Body.Close()
		return out, metadata, errors.Join(errNotAnswer, err)
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return out, metadata, nil
}
