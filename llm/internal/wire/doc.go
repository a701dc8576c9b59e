// Package wire holds what the providers share: reaching a server, reading its stream, and explaining its failures.
package wire
