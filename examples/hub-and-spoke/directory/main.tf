variable "topic_arns" {
  description = "By the id of each spoke."
  type        = map(string)
}

resource "aws_ssm_parameter" "topic" {
  for_each = var.topic_arns

  name           = "/directory/${each.key}"
  type           = "String"
  insecure_value = each.value
}

output "topics" {
  value = { for id, entry in aws_ssm_parameter.topic : id => entry.insecure_value }
}
