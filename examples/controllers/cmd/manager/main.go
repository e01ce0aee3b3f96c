// Command manager runs the example controllers, or their uninstall hook.
package main

import "github.com/clouddeed/deed/examples/controllers/internal/operator"

func main() { operator.Main() }
