openapi: 3.0.3
info: { title: Pet Store, version: '1' }
servers:
  - url: https://{region}.pets.example/v1/
    variables: { region: { default: eu } }
paths:
  /pets:
    get:
      operationId: listPets
      summary: Lists pets.
      parameters:
        - { name: limit, in: query, required: true, schema: { type: integer, maximum: 50 } }
        - { name: adopted, in: query, schema: { type: boolean } }
        - { name: order, in: query, schema: { type: string, enum: [name, age] } }
        - { name: ids, in: query, explode: false, schema: { type: array } }
        - { name: filter, in: query, required: true, style: deepObject, schema: { type: object } }
    post:
      operationId: addPet
      requestBody: { $ref: '#/components/requestBodies/Pet' }
  /pets/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: integer } }
    put:
      parameters:
        - { name: dryRun, in: query, schema: { type: boolean } }
      requestBody: { $ref: '#/components/requestBodies/Pet' }
  /pets/{pet-id}/photos/{name}.png:
    get: { operationId: photo }
components:
  requestBodies:
    Pet:
      required: true
      content:
        application/json:
          schema: { $ref: '#/components/schemas/Pet' }
  schemas:
    Named:
      type: object
      required: [id, name]
      properties:
        id: { type: integer, format: int64, readOnly: true, maximum: 9223372036854775807 }
        name: { type: string, minLength: 1, example: Rex, x-order: 1 }
    Pet:
      allOf:
        - $ref: '#/components/schemas/Named'
        - properties:
            age: { type: number, minimum: 0, exclusiveMinimum: true }
            kind: { type: string, nullable: true, enum: [cat, dog, null] }
            mother: { nullable: true, allOf: [{ $ref: '#/components/schemas/Pet' }] }
            tag: { oneOf: [{ type: string, pattern: '^a' }, { type: string, pattern: '^b' }] }
