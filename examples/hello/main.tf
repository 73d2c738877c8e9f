# Needs no provider and no cloud account: terraform_data is built into both engines.

variable "name" {
  type    = string
  default = "world"
}

variable "token" {
  type      = string
  default   = "correct-horse-battery"
  sensitive = true
}

resource "terraform_data" "greeting" {
  input = {
    text  = "Hello, ${var.name}!"
    token = var.token
  }
}

output "greeting" {
  value = terraform_data.greeting.output.text
}

output "token" {
  value     = var.token
  sensitive = true
}
