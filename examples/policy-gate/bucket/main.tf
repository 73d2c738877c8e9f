variable "name" {
  type = string
}

variable "public" {
  type    = bool
  default = false
}

resource "terraform_data" "bucket" {
  input = { name = var.name, public = var.public }
}
