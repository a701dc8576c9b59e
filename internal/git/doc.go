// Package git commits what a conversation changed, and nothing of the user's own.
// It uses the host's git, in a way that runs no other program.
package git
