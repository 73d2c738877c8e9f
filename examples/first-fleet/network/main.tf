variable "name" {
  type = string
}

resource "terraform_data" "network" {
  input = var.name
}

# The name is known from the start, and the id only once the network exists.
output "network" {
  value = { name = var.name, id = terraform_data.network.id }
}
