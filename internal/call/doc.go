// Package call takes one call from its proposal to its result: card, decision, checkpoint, run, record.
// It also keeps the jobs, which are calls that go on in the background.
package call
