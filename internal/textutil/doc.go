// Package textutil decodes files, and makes untrusted text safe for a terminal, for Markdown and for a prompt.
package textutil
