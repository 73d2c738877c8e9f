variable "network" {
  type = object({ name = string, id = string })
}

variable "replicas" {
  type    = number
  default = 1
}

resource "terraform_data" "app" {
  input = {
    network_name = var.network.name
    network_id   = var.network.id
    replicas     = var.replicas
  }
}

output "url" {
  value = "https://app.${var.network.name}.example.com"
}
