// Package ownership decides which cloud resources an operator may change or
// delete, from a claim that it keeps in each resource's tags.
//
// A [Manager] stands for one installation: one deployment of one operator.
// [Manager.For] gives the [Handle] of one of its objects, which can be used at
// three depths:
//
//   - [Handle.Judge] and [Handle.CreateTags] do no I/O, and work beside any SDK.
//   - The methods of [Ownership], with adopt.OrCreate, call the cloud through a
//     [Provider].
//   - Package finalizer also records each resource before it is made, and tears
//     down from those records alone.
//
// Nothing is deleted without a fresh read that shows the owner's sole claim,
// bound to that resource. Denied, throttled and timed out never mean gone. No
// operation on one resource sleeps: what has to wait returns [ErrPending] or
// [ErrBlocked], and [RequeueAfter] says when to try again.
//
// Managers and Handles are safe for concurrent use. One installation must be
// one process at a time, with one Manager.
package ownership
