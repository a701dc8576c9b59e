// Package ecosystem knows each language's test runners: how to run them, and how to read each test's own result.
package ecosystem
