package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
)

var (
	errNoSuchQueue = errors.New("no such queue")
	errNameTaken   = errors.New("the name is taken")
)

// Client stands in for the service's SDK.
type Client struct {
	Account string

	mu     sync.Mutex
	queues map[string]*Queue
}

// Queue is the service's view of a queue.
type Queue struct {
	Serial    string
	Labels    map[string]string
	Consumers []string
}

// Create makes a queue.
func (c *Client) Create(_ context.Context, name string, labels map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues[name] != nil {
		return errNameTaken
	}
	if c.queues == nil {
		c.queues = map[string]*Queue{}
	}
	c.queues[name] = &Queue{Serial: rand.Text(), Labels: map[string]string{}}
	maps.Copy(c.queues[name].Labels, labels)
	return nil
}

// Get reads a queue.
func (c *Client) Get(ctx context.Context, name string) (queue Queue, err error) {
	err = c.with(ctx, name, func(q *Queue) {
		queue = *q
		queue.Labels = maps.Clone(q.Labels)
	})
	return queue, err
}

// Label sets a label, or removes it if value is nil.
func (c *Client) Label(ctx context.Context, name, key string, value *string) error {
	return c.with(ctx, name, func(q *Queue) {
		if delete(q.Labels, key); value != nil {
			q.Labels[key] = *value
		}
	})
}

// Subscribe replaces a queue's consumers.
func (c *Client) Subscribe(ctx context.Context, name string, consumers ...string) error {
	return c.with(ctx, name, func(q *Queue) { q.Consumers = consumers })
}

// Delete removes a queue.
func (c *Client) Delete(ctx context.Context, name string) error {
	return c.with(ctx, name, func(*Queue) { delete(c.queues, name) })
}

func (c *Client) with(ctx context.Context, name string, do func(*Queue)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues[name] == nil {
		return errNoSuchQueue
	}
	do(c.queues[name])
	return nil
}
