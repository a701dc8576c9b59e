// Package sandbox runs Python and shell code in a locked container and says what it did.
package sandbox
