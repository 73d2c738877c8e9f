terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.hub]
    }
  }
}

variable "name" {
  type = string
}

resource "aws_sns_topic" "events" {
  name = "${var.name}-events"
}

resource "aws_ssm_parameter" "registration" {
  provider = aws.hub

  name           = "/spokes/${var.name}"
  type           = "String"
  insecure_value = aws_sns_topic.events.arn
}

output "topic_arn" {
  value = aws_sns_topic.events.arn
}

output "registration_arn" {
  value = aws_ssm_parameter.registration.arn
}
